"""The book's files and reference pages, for the site and the workshop folder alike."""
