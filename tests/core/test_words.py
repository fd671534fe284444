from hypothesis import given
from hypothesis import strategies as st

from trishield.text.words import tokens


@given(st.text("ab Z_-019.:,+#%$<>'\n", max_size=40))
def test_ascii_text_has_the_same_tokens_beside_any_other(text):
    assert [*tokens(text), "é"] == tokens(f"{text} é")
