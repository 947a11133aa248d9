from boxscore._utils.arrays import Array, Floats

def sample_steps(
    starts: Array, recall: Floats, values: Floats, beyond: Floats, chosen: Array, grid: Floats, /
) -> Floats: ...
