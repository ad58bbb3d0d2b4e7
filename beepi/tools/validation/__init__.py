"""`beepi validate`: a blind sample of clips, and how beepi compares with a person who counts them."""
