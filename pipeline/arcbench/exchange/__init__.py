"""Other people's files and the published record; import, export and submit."""
