"""The power budget. It works on plain numbers, and loads none of the libraries that count."""
