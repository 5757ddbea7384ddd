"""The two-tower model: a query and its answer are weighted sums of rows, and are trained to have a high cosine.

Start at `choice.fit`, which takes a `Log` and gives a `Recommender`. docs/two-tower.md explains the method.

    data, and the trained model    bags, log, features, recommender, settings, start, popularity
    choosing settings              choice → holding_out, defaults, search, scoring, repeats
    one run                        solvers → least_squares, or softmax → examples, neighborhoods, first_rows
    descent on any bags            towers, kernels (texts are trained by these too)

The API may import the first row, `holding_out` and `scoring`, which are plain NumPy.
"""
