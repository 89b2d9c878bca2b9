"""A server of requests to a language model, over the costs of its steps. It needs no PyTorch."""

from togsim_serving.policy import POLICIES, Batch, Job, Policy, load_policy
from togsim_serving.results import course_of, request_rows
from togsim_serving.service import MAX_BATCH, PAGE_TOKENS, STEP_TOKENS, Served, Settings, serve
from togsim_serving.state import Reach, StateLayout
from togsim_serving.step import Cost, Sequences, Step
from togsim_serving.trace_file import read_trace
from togsim_serving.workload import Request, at_rate, poisson_requests

__all__ = [
    "MAX_BATCH",
    "PAGE_TOKENS",
    "POLICIES",
    "STEP_TOKENS",
    "Batch",
    "Cost",
    "Job",
    "Policy",
    "Reach",
    "Request",
    "Sequences",
    "Served",
    "Settings",
    "StateLayout",
    "Step",
    "at_rate",
    "course_of",
    "load_policy",
    "poisson_requests",
    "read_trace",
    "request_rows",
    "serve",
]
