"""What several passes need to know about a DAG."""
