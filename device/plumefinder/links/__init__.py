"""Links to other machines: MAVLink, MQTT and Cursor-on-Target."""
