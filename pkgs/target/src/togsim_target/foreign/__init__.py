"""Readers of other simulators' files. Each gives settings of ours."""
