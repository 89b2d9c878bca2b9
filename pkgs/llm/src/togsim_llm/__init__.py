"""Prefill and decode times of Hugging Face language models, from their configs alone."""
