// Package kafka tests the real binary against a real Apache Kafka broker, which all of its tests share.
package kafka
