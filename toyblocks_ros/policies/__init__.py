"""Policy cards, high levels, low levels and the server that runs a pair."""
