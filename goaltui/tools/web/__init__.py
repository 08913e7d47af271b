"""The `web_fetch` tool. Its libraries are imported only when it is first used."""
