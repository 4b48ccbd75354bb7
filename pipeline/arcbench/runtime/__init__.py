"""Playing one episode: its door, its conversations, its calls and its money."""
