"""What runs inside the sandbox, beside the model's code. An episode's own process never imports it."""
