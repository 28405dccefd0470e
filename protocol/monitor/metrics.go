package monitor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/freshet-sql/freshet/exec/engine"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("freshet_query_"+name, help, append([]string{"query"}, labels...), nil)
}

var (
	status    = describe("status", "1 for the status that the query has.", "status")
	watermark = describe("watermark_seconds", "The watermark, as Unix time.")
)

var queryMetrics = []struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(*engine.QueryStatus) int64
}{
	{describe("batches_total", "Batches committed."), prometheus.CounterValue, func(q *engine.QueryStatus) int64 { return int64(q.Batch) }},
	{describe("rows_in_total", "Rows read."), prometheus.CounterValue, func(q *engine.QueryStatus) int64 { return q.RowsIn }},
	{describe("rows_out_total", "Changes given to the sink."), prometheus.CounterValue, func(q *engine.QueryStatus) int64 { return q.RowsOut }},
	{describe("rows_rejected_total", "Rows that were undecodable, late or failing."), prometheus.CounterValue, func(q *engine.QueryStatus) int64 { return q.RowsRejected }},
	{describe("backlog", "Input still to be read."), prometheus.GaugeValue, func(q *engine.QueryStatus) int64 { return q.Backlog }},
	{describe("state_rows", "Rows of state."), prometheus.GaugeValue, func(q *engine.QueryStatus) int64 { return q.StateRows }},
	{describe("state_bytes", "Memory that state takes."), prometheus.GaugeValue, func(q *engine.QueryStatus) int64 { return q.StateBytes }},
	{describe("checkpoint_bytes", "Size of the stored checkpoints."), prometheus.GaugeValue, func(q *engine.QueryStatus) int64 { return q.CheckpointBytes }},
}

// queryCollector reads freshet.queries at each scrape.
type queryCollector struct{ engine Engine }

func (c queryCollector) Describe(out chan<- *prometheus.Desc) {
	out <- status
	out <- watermark
	for _, metric := range queryMetrics {
		out <- metric.desc
	}
}

func (c queryCollector) Collect(out chan<- prometheus.Metric) {
	for _, q := range c.engine.Queries() {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value int64, labels ...string) {
			metric, err := prometheus.NewConstMetric(desc, kind, float64(value), append([]string{q.Name}, labels...)...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			out <- metric
		}
		send(status, prometheus.GaugeValue, 1, q.Status)
		if !q.Watermark.IsZero() {
			send(watermark, prometheus.GaugeValue, q.Watermark.Unix())
		}
		for _, metric := range queryMetrics {
			send(metric.desc, metric.kind, metric.read(&q))
		}
	}
}
