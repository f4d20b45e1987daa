"""From runs to findings. Everything here reads journals, and nothing calls a model."""
