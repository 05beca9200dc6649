"""The world around Data Workers, played on one machine: a warehouse, dbt and Airflow."""
