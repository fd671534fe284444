"""Worker processes. The first holds the listeners, the queues, the panel and the metrics, and starts the others."""
