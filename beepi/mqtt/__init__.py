"""MQTT: the connection to the broker, what a hive publishes over it, and what a collector gathers."""
