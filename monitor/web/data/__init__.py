"""The Data page: tables to download, and a logger's file to send."""
