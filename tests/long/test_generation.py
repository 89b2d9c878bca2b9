"""A pretrained chat model writes the same text on Spike as in eager PyTorch. It downloads its weights."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache

import togsim

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 8


def test_eight_greedy_tokens() -> None:
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")["input_ids"]
    length, config = prompt.shape[1], model.config
    expected = model.generate(prompt, max_new_tokens=TOKENS, do_sample=False, eos_token_id=[])[0, length:]

    cache = StaticCache(config, max_cache_len=length + TOKENS)
    cache.early_initialization(1, config.num_key_value_heads, config.head_dim, torch.float32, torch.device("cpu"))

    @torch.compile(backend="togsim", fullgraph=True)
    def step(tokens: torch.Tensor) -> torch.Tensor:
        return model(tokens, past_key_values=cache, logits_to_keep=1).logits.argmax(-1)

    tokens = [prompt]
    with torch.no_grad(), togsim.Simulator("tpuv3", mode="functional") as simulator:
        for _ in range(TOKENS):
            tokens.append(step(tokens[-1]))
    generated = torch.cat(tokens[1:], 1)[0]
    print(tokenizer.decode(generated), simulator.report.host_seconds)
    assert generated.tolist() == expected.tolist()
    assert len(expected) == TOKENS and not simulator.report.host_ops
