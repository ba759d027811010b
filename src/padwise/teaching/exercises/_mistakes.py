"""The sentences for mistakes that several exercises share. `Wrong` has the rules."""

FLOAT_IDS = (
    "Ids must stay integers. torch.zeros makes floats unless it is given a dtype, and "
    "x.new_zeros keeps the dtype of x."
)
TIME_FIRST = (
    "The batch axis belongs first. pad_sequence puts it second unless it is given "
    "batch_first=True."
)
WRONG_AXIS = "Working along axis 0 mixes the samples. A row lies along axis 1."
EXTRA_AXIS = "An extra axis, such as keepdim=True leaves, changes the shape."
INVERTED_MASK = "An inverted mask is True on the pads. It must be True on real cells."
HIDES_REAL_CELLS = (
    "The mask is True on real cells, so filling where it is True overwrites those, "
    "and not the pads."
)
IGNORES_MASK = "Without the mask, the pads count as real cells."
MASK_BY_VALUE = "A real value can be 0, so looking for 0 does not find the pads."
ASSUMES_RIGHT = (
    "Taking the first cells of a row as real fails when the padding is on the left."
)
ONLY_MINUS_100 = "The loss skips only -100, so a pad can have no other label."
MODEL_SHIFTS = "Each label belongs under its own token. The model shifts them itself."
ZERO_IS_A_LABEL = "Leaving out the label 0 loses a real class. Only -100 is skipped."
ROUNDS_TO_NEAREST = "The nearest multiple can be too small. A width is rounded up."
