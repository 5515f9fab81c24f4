from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.export.spreadsheet import encode_cell, encode_row

CELLS = st.none() | st.integers() | st.floats() | st.text() | st.text('a1 .,@=+-"\r\n\t_茶')


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(CELLS, min_size=2, max_size=4))
def test_joined_cells_equal_the_encoded_row(row):
    assert ",".join(map(encode_cell, row)) + "\r\n" == encode_row(row)
