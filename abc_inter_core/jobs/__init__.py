"""Work from file to file: in one go, in segments that can be resumed, or spread with Ray."""
