"""Clustering under any measure, without the matrix of distances."""
