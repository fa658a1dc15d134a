"""The engine. Front ends use the protocol in `fleet`, get one from `connect`, and import nothing else here."""
