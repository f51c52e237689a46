"""Optional passes on the DAG."""
