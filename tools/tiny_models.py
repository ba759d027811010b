"""A tiny model with random weights for each causal architecture in transformers.

Each is the architecture's default config with smaller sizes, so nothing is downloaded.
Windows and chunks are shorter than the samples, or they would have no effect.
"""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

NAMES = sorted(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)  # each is a config.model_type
LAYERS = 4  # with fewer, a hybrid model loses a kind of layer
VOCABULARY = 128
WINDOW = 4
FIRST_WORD = 10  # the special tokens come before it
MOST_WEIGHTS = 8_000_000

# Each size, and the fields that get it if a config has them and they are larger.
SIZES = {
    512: "max_position_embeddings n_positions n_ctx max_seq_len",
    VOCABULARY: """vocab_size vocab_size_per_layer_input unpadded_vocab_size
        ngram_vocab_size_base pronunciation_vocab_size shape_vocab_size
        decoder_vocab_size""",
    64: "mamba_d_ssm attention_hidden_size",
    48: """intermediate_size intermediate_size_mlp ffn_dim decoder_ffn_dim dff dim_ff
        encoder_ffn_dim d_inner ffn_hidden_size dense_intermediate_size
        first_dense_intermediate_size mlp_only_intermediate_size""",
    32: """hidden_size d_model n_embd emb_dim embedding_dim embedding_size lru_width
        input_embedding_size output_embedding_size word_embed_proj_dim ple_embed_dim
        mamba_d_head mamba_head_dim mamba_headdim attention_head_dim""",
    16: """head_dim d_head dim_head kv_channels swa_head_dim qk_head_dim v_head_dim
        global_head_dim index_head_dim indexer_head_dim linear_head_dim
        linear_key_head_dim linear_value_head_dim query_pre_attn_scalar q_lora_rank
        kv_lora_rank o_lora_rank hc_lowrank hidden_size_per_layer_input
        moe_intermediate_size expert_ffn_hidden_size shared_intermediate_size
        shared_expert_intermediate_size shared_experts_intermediate_size
        moe_shared_expert_intermediate_size router_hidden_size""",
    8: """qk_rope_head_dim qk_nope_head_dim rotary_dim state_size ssm_state_size
        mamba_d_state mamba_dt_rank time_step_rank laurel_rank adapter_rank
        indexer_budget""",
    4: """num_experts num_local_experts n_routed_experts moe_num_experts
        zero_expert_num""",
    2: """num_attention_heads n_head n_heads num_heads attention_heads num_kv_heads
        num_key_value_heads decoder_attention_heads encoder_attention_heads
        num_decoder_attention_heads num_encoder_attention_heads num_query_groups
        swa_num_attention_heads swa_num_key_value_heads linear_num_heads o_groups
        linear_num_key_heads linear_num_value_heads mamba_n_heads mamba_num_heads
        n_mamba_heads num_experts_per_tok num_experts_per_token moe_k moe_topk
        attn_layer_period num_layers_per_stack index_topk_blocks""",
    1: "n_group n_groups topk_group num_expert_group attn_layer_offset",
    0: "num_kv_shared_layers",
}
LAYER_COUNTS = """num_hidden_layers n_layer n_layers num_layers num_blocks
    decoder_layers encoder_layers num_decoder_layers num_encoder_layers"""
WINDOWS = """sliding_window sliding_window_size window_size attention_window_size
    keep_window_size local_attention attention_chunk_size chunk_size mamba_chunk_size
    index_topk index_block_size floor_scale log_scaling_n_floor"""
SIZE_OF = {
    field: size
    for size, fields in [*SIZES.items(), (LAYERS, LAYER_COUNTS), (WINDOW, WINDOWS)]
    for field in fields.split()
}

# What the sizes above get wrong, or what the default config leaves open.
SPECIAL: dict[str, dict[str, Any]] = {
    "bamba": {"attn_layer_indices": [1, 3]},
    "blenderbot": {"encoder_layers": LAYERS},
    "codegen": {"n_head": 4},
    "deepseek_v2": {"num_experts_per_tok": 2},
    "deepseek_v4": {
        "compress_rates": {
            "compressed_sparse_attention": 2,
            "heavily_compressed_attention": WINDOW,
        }
    },
    "dory": {"n_input_layers": 1, "n_recurrent_layers": 1, "n_output_layers": 1},
    "dots1": {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "falcon_h1": {"mamba_d_head": 32},
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"] * 2},
    "hrm_text": {"num_hidden_layers": 16},  # its two layers run eight times
    "hunyuan_v1_dense": {"head_dim": 16},
    "hunyuan_v1_moe": {"head_dim": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "mamba2": {"head_dim": 32},
    "mimo_v2_flash": {"num_key_value_heads": 1},
    "ministral": {"head_dim": 16},
    "nemotron": {"num_key_value_heads": 2},
    "rwkv": {"attention_hidden_size": 32},
    "xlstm": {"hidden_size": 128, "embedding_dim": 128},
    "xmod": {"default_language": "en_XX"},
    "zamba": {"layers_block_type": ["linear_attention", "hybrid"] * 2},
    "zamba2": {
        "layers_block_type": ["linear_attention", "hybrid"] * 2,
        "hybrid_layer_ids": [1, 3],
    },
}


class TooLarge(Exception):
    """The config has sizes that this file does not know how to shrink."""


def tiny_model(name: str) -> Any:
    """The same model each time, in float32 and eval mode. Raises if it cannot run."""
    config = tiny_config(name)
    with torch.device("meta"):
        weights = AutoModelForCausalLM.from_config(config).num_parameters()
    if weights > MOST_WEIGHTS:
        raise TooLarge(f"{name} still has {weights:,} weights")
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()
        # The usual first weights are so small, or 0, that they hide a leak.
        for weight in model.parameters():
            if weight.requires_grad:  # not a fixed table of sines
                weight += 0.1 * torch.randn_like(weight)
        model(input_ids=torch.tensor(samples()[:1]))
    return model


def samples(lengths: tuple[int, ...] = (13, 7, 22)) -> list[list[int]]:
    """Lists of token ids, none of them special. No two samples share a token."""
    order = torch.randperm(
        VOCABULARY - FIRST_WORD, generator=torch.Generator().manual_seed(0)
    )
    words = FIRST_WORD + order[: sum(lengths)]
    first, *others = [sample.tolist() for sample in words.split(lengths)]
    # Repeats make ties, which a top-k choice may settle by the place in the row.
    return [[first[token % 4] for token in first], *others]


def tiny_config(name: str) -> Any:
    config = AutoConfig.for_model(name)
    _shrink(config)
    text = vars(config).get("text_config") or config
    if hasattr(text, "is_decoder"):  # BERT and its relatives are causal only with this
        text.is_decoder = True
    for field, value in SPECIAL.get(name, {}).items():
        setattr(text, field, value)
    return config


def _shrink(config: Any) -> None:
    _keep_each_kind_of_layer(config)
    for field, value in list(vars(config).items()):
        if field in config.sub_configs and value is not None:
            _shrink(value)
        elif type(value) is int and field in SIZE_OF:
            setattr(config, field, min(value, SIZE_OF[field]))
        elif field.endswith("_token_id") and value not in (None, *range(FIRST_WORD)):
            setattr(config, field, 0 if field == "pad_token_id" else 2)
    if "qk_rope_head_dim" in vars(config) and "head_dim" in vars(config):
        config.head_dim = config.qk_rope_head_dim  # the part of a head that is rotated


def _keep_each_kind_of_layer(config: Any) -> None:
    """Cut each list that has an item for each layer, such as `layer_types`."""
    count = getattr(config, "num_hidden_layers", None)
    lists = {
        field: value
        for field, value in vars(config).items()
        if isinstance(value, list) and len(value) == count and count > LAYERS
    }
    named = [value for value in lists.values() if isinstance(value[0], str)]
    firsts = {kinds.index(kind) for kinds in named for kind in kinds}
    kept = sorted(sorted(range(count or 0), key=lambda i: i not in firsts)[:LAYERS])
    for field, value in lists.items():
        setattr(config, field, [value[layer] for layer in kept])
