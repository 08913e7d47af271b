"""The board of queued goals and the review screen. They are imported only when first opened."""
