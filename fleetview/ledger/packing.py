"""Compressing what the ledger stores for each turn.

This module is part of the stored format, and the upgrade to format 4 uses it. So `_COMMON` must never change.
"""

import zlib

# What most events and turns have in common. zlib starts as if it had just read this, so short values shrink too.
_COMMON = (
    b'"subagents":[{"id":"","description":"","diagnostics":["","forced_by":{"by":"","late_answer":,"partial":,'
    b'"outcome":"backend_exhausted","error":3,"fault":{"cause":"spent","text":3,"reset_at":,"resumes_at":,'
    b'"state":"needs_input","needs_operator":true,"dialog":{"id":"","question":"","choices":["Yes","No"]},'
    b'"occasion":"","background":"","queued":["","historic":true,"provider":"","continues":"t","branch":"main",'
    b'"agent":"codex","model":"gpt-","transcript":"/home/.codex/sessions/20/rollout-20'
    b'{"pane":{"id":"%","name":"","target":":0.0","agent":"claude","state":"working","reason":2,"since":1,'
    b'"state":"idle","reason":4,"since":1,"tmux_session":"","width":1,"height":4,"session_id":"",'
    b'.jsonl","open_turn":"t","unread":true,"worker":"w"}}'
    b'.jsonl","phase":"settled","outcome":"completed","answer":3,"source":"transcript","steps":1,"sent":true,'
    b'"tokens":1,"settled_at":1,{"id":"t","pane":"%","name":"","agent":"claude","started_at":1,"prompt":1,'
    b'"key":"claude:","credential":"claude-","model":"claude-opus-","cwd":"/home/","session_id":"",'
    b'"transcript":"/home/.claude/projects/-home-.jsonl","phase":"running","outcome":"open","source":"transcript",'
    b'"sent":true,"progress":{},"clock_offset":0.0,"worker":"w"}'
)
_NO_HEADER = -15


def pack(text: str, like: str = "") -> bytes:
    """What it has in common with `like` takes almost no room. `unpack` needs the same `like`."""
    packer = zlib.compressobj(wbits=_NO_HEADER, zdict=_COMMON + _as_bytes(like))
    return packer.compress(_as_bytes(text)) + packer.flush()


def unpack(packed: bytes, like: str = "") -> str:
    """Raises `ValueError` if it is damaged."""
    unpacker = zlib.decompressobj(_NO_HEADER, _COMMON + _as_bytes(like))
    try:
        data = unpacker.decompress(packed)
    except (zlib.error, TypeError) as error:
        raise ValueError(f"it cannot be unpacked: {error}") from error
    if not unpacker.eof:
        raise ValueError("it is cut short")
    return data.decode(errors="surrogatepass")


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
