package connectors

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

func startWithoutMetadata(t *testing.T) *harness.Server {
	server := harness.New(t)
	server.Env = append(server.Env, services.NoAWSMetadata)
	server.Start()
	return server
}

func TestS3(t *testing.T) {
	t.Parallel()
	const bucket = "s3://" + services.S3Bucket + "/"
	store := services.StartS3(t)
	options := ", " + store.Options()

	t.Run("mistakes are refused at CREATE", func(t *testing.T) {
		c := startWithoutMetadata(t).Connect()
		for _, kind := range []string{"STREAM", "SINK"} {
			create := "CREATE " + kind + " x (n int) WITH (connector = 'file', format = 'csv', path = "
			c.ExpectError("58P01", create+"'s3://absent/x'"+options+")")
			err := c.ExpectError("42501", create+"'"+bucket+"x'"+strings.Replace(options, services.S3SecretKey, "hunter2", 1)+")")
			if strings.Contains(err.Error()+err.Detail, "hunter2") {
				t.Errorf("the error shows the secret: %v", err)
			}
		}
	})

	t.Run("a glob, and an object that is replaced", func(t *testing.T) {
		c := startWithoutMetadata(t).Connect()
		for key, text := range map[string]string{"a b/1.csv": "n\n1\n", "a b/2.txt": "x", "_hidden/3.csv": "x"} {
			store.Put("glob/"+key, []byte(text))
		}
		c.Exec("CREATE STREAM s (n int) WITH (connector = 'file', format = 'csv', path = '" + bucket + "glob/*/*.csv'" + options + ")")
		c.Exec("CREATE MATERIALIZED VIEW v AS SELECT n, _file AS file FROM s")
		c.Exec("FLUSH")
		c.Expect("SELECT * FROM v", "1 | "+bucket+"glob/a b/1.csv")
		store.Put("glob/a b/1.csv", []byte("n\n2\n"))
		c.ExpectError("55000", "FLUSH")
	})

	t.Run("complete mode", func(t *testing.T) {
		c := startWithoutMetadata(t).Connect()
		c.Exec("CREATE STREAM s (n int)")
		c.Exec("CREATE SINK k (total bigint) WITH (connector = 'file', mode = 'complete', format = 'parquet', path = '" + bucket + "complete'" + options + ")")
		c.Exec("INSERT INTO k SELECT sum(n) FROM s")
		c.Exec("FLUSH")
		c.Exec("CREATE STREAM back (total bigint) WITH (connector = 'file', format = 'parquet', path = '" + bucket + "complete/result.parquet'" + options + ")")
		for _, want := range []string{"5", "10"} {
			c.Exec("INSERT INTO s VALUES (5); FLUSH")
			c.Expect("SELECT * FROM back", want)
		}
	})

	t.Run("crashes of either side", func(t *testing.T) {
		const perFile = 2000
		server, random := startWithoutMetadata(t), rand.New(rand.NewPCG(harness.Seed(t), 0))
		createPipeline(server.Connect(), bucket, options)
		rounds := harness.Rounds(8, 100)
		for round := range rounds {
			store.Put(fmt.Sprintf("in/%04d.json", round), events(round*perFile, (round+1)*perFile))
			// A bucket is polled, so start the batch now. The reply is never read.
			flusher := server.Connect().Conn.PgConn()
			flusher.Exec(t.Context(), "FLUSH")
			if round == rounds/2 {
				store.Stop()
				store.Start()
			}
			killMidBatch(server, random)
		}
		c := server.Connect()
		c.Exec("FLUSH")
		expectOutputs(t, store.Download("out/"), rounds*perFile)
		c.Exec("CREATE STREAM back (id bigint, shop text) WITH (connector = 'file', format = 'parquet', path = '" + bucket + "out/as_parquet'" + options + ")")
		c.Expect(summarise+"back", summary(rounds*perFile))
	})
}
