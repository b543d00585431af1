"""The openpi WebSocket protocol, and plain HTTP for the servers that speak no other."""
