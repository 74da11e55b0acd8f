"""The ways in: command line, REST, WebSocket, telephony adapters and console."""
