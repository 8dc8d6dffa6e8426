uint32 prompt_tokens
uint32 reused_tokens
uint32 generated_tokens
float32 queue_time    # seconds, like the three below
float32 encode_time
float32 prefill_time
float32 decode_time
