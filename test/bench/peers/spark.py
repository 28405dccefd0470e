"""Runs a Spark Structured Streaming job for each line of input, and replies with a line."""

import json
import sys
import tempfile
import time
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession


def start(heap: str, folder: str) -> SparkSession:
    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": heap,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:+ExitOnOutOfMemoryError",
        "spark.local.dir": folder,
        "spark.sql.warehouse.dir": folder,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def plan(spark: SparkSession, job: dict[str, Any]) -> DataFrame:
    for name, stream in job["streams"].items():
        files = spark.readStream.schema(stream["columns"]).option("maxFilesPerTrigger", 2).json(stream["path"])
        files.withWatermark("ts", "4 seconds").createOrReplaceTempView(name)
    return spark.sql(job["sql"])


def time_query(spark: SparkSession, job: dict[str, Any], checkpoint: str) -> str:
    """Returns the seconds that the query takes, and the rows that reach its sink."""
    writer = plan(spark, job).writeStream.format("noop").outputMode("update" if job["keyed"] else "append")
    began = time.perf_counter()
    query = writer.trigger(availableNow=True).start(checkpointLocation=checkpoint)
    query.awaitTermination()
    return f"{time.perf_counter() - began} {sum(batch.sink.numOutputRows for batch in query.recentProgress)}"


def digest(spark: SparkSession, job: dict[str, Any], checkpoint: str) -> str:
    """Keeps the query's result in the table "kept", and returns the one row of a query on that."""
    writer = plan(spark, job).writeStream.format("memory").outputMode("complete" if job["keyed"] else "append")
    writer.trigger(availableNow=True).start(queryName="kept", checkpointLocation=checkpoint).awaitTermination()
    (row,) = spark.sql(job["digest"]).collect()
    return " | ".join(map(str, row))


def least_batch(spark: SparkSession, job: dict[str, Any], checkpoint: str) -> str:
    """Returns the milliseconds of the quickest batch of 100 rows into a keyed count."""
    rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 100).load()
    counts = rows.groupBy(rows.value % 100).count()
    query = counts.writeStream.format("noop").outputMode("update").start(checkpointLocation=checkpoint)
    while len(query.recentProgress) < job["batches"]:
        query.awaitTermination(1)
    least = min(batch.durationMs["triggerExecution"] for batch in query.recentProgress)
    query.stop()
    return str(least)


def main(heap: str, folder: str) -> None:
    spark = start(heap, folder)
    jvm: Any = spark._jvm
    print("reply", jvm.ProcessHandle.current().pid(), flush=True)
    tasks = {task.__name__: task for task in (time_query, digest, least_batch)}
    for job in map(json.loads, sys.stdin):
        try:
            reply = tasks[job["task"]](spark, job, tempfile.mkdtemp(dir=folder))
        except PySparkException as error:
            reply = "failed: " + " ".join(str(error).split())
        print("reply", reply, flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
