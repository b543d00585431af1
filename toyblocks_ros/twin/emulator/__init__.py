"""The twin behind the devices' own protocols, on loopback."""
