"""The live ladder: uploads in, and the report's pages out."""
