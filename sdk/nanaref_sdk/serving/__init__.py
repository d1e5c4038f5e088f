"""What only the referee starts: loading a script, variants, the server and the wire."""
