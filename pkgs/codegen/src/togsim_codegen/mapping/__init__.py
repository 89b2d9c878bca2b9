"""What besides the tile search decides a kernel's mapping: a user's file, the profile, and dynamic shapes."""
