"""From launches to a library for firmware."""
