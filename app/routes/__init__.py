"""A module for each resource. A route parses its request, calls one method, and replies."""
