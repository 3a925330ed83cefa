"""The API's common options, as flags. `--set` reaches the rest."""

from collections.abc import Iterator
from typing import Any

from oddsmith.cli.flags import Flag, Setting, json_or_text, names, pair, several, switch, value
from oddsmith.errors import InvalidInput


def _for_columns(spelling: str, help: str, option: str, setting: str) -> Flag:
    return Flag(spelling, help, lambda texts: ((["columns", str(name), option], setting) for name in names(texts)))


def _references(texts: list[str]) -> Iterator[Setting]:
    for text in texts:
        column, level = pair(text, "--reference COLUMN=LEVEL")
        yield ["columns", column, "reference"], level


def _levels(texts: list[str]) -> Iterator[Setting]:
    for text in texts:
        column, levels = pair(text, "--levels COLUMN=A,B")
        yield ["columns", column, "levels"], names([levels])


def _interactions(texts: list[str]) -> list[Any]:
    return [term.split(":") if isinstance(term, str) else term for term in names(texts)]


def _one_or_more(texts: list[str]) -> Any:
    given = names(texts)
    return given[0] if len(given) == 1 else given


def _one_estimator(texts: list[str]) -> Any:
    if isinstance(estimator := _one_or_more(texts), list):
        raise InvalidInput("invalid_option", "A model has one `estimator`. `oddsmith cv` compares several.")
    return estimator


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


DATASET = value("--dataset ID", "A stored table, in place of FILE.")
IDEMPOTENCY = value("--idempotency-key KEY", "Another run with this key gives the first one's result.")
MODEL = value("-m --model REF", "NAME, NAME:VERSION or NAME@ALIAS.  [required]")
POSITIVE = value("--positive CLASS", "The class whose probability is reported. By default the last.")
WEIGHTS = value("--weights COLUMN", "How much each row counts.")
TARGET = value("-t --target COLUMN", "The label column.  [required]")
KINDS = "logistic, probit, cloglog, softmax, bayesian_logistic, lda, qda, naive_bayes, counting"

READING = (
    value("--encoding NAME", "Of a text file, such as cp1252. By default UTF-8."),
    value("--sheet NAME", "Of a workbook, by name or position."),
    value("--delimiter CHAR", "Between a CSV's fields, or `tab`.", _delimiter),
    value("--header-row N", "The row that holds the names, or 0 if none does."),
    value("--decimal CHAR", "The decimal mark: a point or a comma."),
    value("--percent HOW", "`points` reads 5% as 5, and `fraction` as 0.05."),
    value("--date-order ORDER", "dmy, mdy or ymd."),
    several("--missing-values A,B", "Further values that mean missing, such as 999."),
)

DECISION = (
    value("--threshold P", "Label a row positive from this probability up.", path="decision.threshold"),
    value("--costs JSON", "{ACTUAL: {PREDICTED: cost}}, for the cheapest label.", json_or_text, "decision.costs"),
    value("--reject-cost COST", "Give no label where the expected cost is higher.", path="decision.reject_cost"),
    value("--min-confidence P", "Give no label that is less probable than this.", path="decision.min_confidence"),
)

RECIPE = (
    value("--penalty KIND", "auto, none, l1, l2, elastic_net or firth.", json_or_text, "estimator.penalty"),
    value("--strength S", "Of the penalty. By default it is tuned.", json_or_text, "estimator.penalty.strength"),
    several("-f --features A,B", "By default every other column, less identifiers and free text."),
    several("-x --exclude A,B", "Columns to leave out."),
    POSITIVE,
    WEIGHTS,
    value("--weight-kind KIND", "frequency or sampling. By default whole numbers are frequencies."),
    value("--offset COLUMN", "Added to the linear predictor as it is."),
    value("--missing HOW", "impute, drop or refuse. By default impute."),
    value("--min-count N", "Pool levels that are rarer than this."),
    value("--columns JSON", "How columns are read and modelled, by name.", json_or_text),
    _for_columns("--category A,B", "Read these columns as categories.", "type", "category"),
    _for_columns("--log A,B", "Model these columns' logarithms.", "transform", "log"),
    _for_columns("--spline A,B", "Model these columns as natural splines.", "transform", "spline"),
    Flag("--reference COLUMN=LEVEL", "The level that the others are compared with.", _references),
    Flag("--levels COLUMN=A,B", "All of a column's levels, or the target's classes, in order.", _levels),
    several("--interactions A:B", "Columns to multiply.", _interactions),
    value("--select CRITERION", "Choose columns by aic, kic or bic.", path="select.criterion"),
    *DECISION,
)

TRAIN = (
    TARGET,
    value("-n --name NAME", "Store the model as the next version of this name."),
    several("-e --estimator KIND", f"{KINDS}, or an object in JSON.", _one_estimator),
    *RECIPE,
    several("--include A,B", "More inference: likelihood_ratio, marginal_effects, vif, covariance."),
    value("--standard-errors KIND", "model or robust."),
    value("--cluster COLUMN", "Groups of dependent rows, for cluster-robust errors and for tuning."),
    value("--groups COLUMN", "Rows with one value stay in one fold when a penalty is tuned."),
    value("--time COLUMN", "Tune a penalty on the past, and test it on the future."),
    *READING,
    DATASET,
    IDEMPOTENCY,
)

CV = (
    TARGET,
    several("-e --estimator A,B", f"Those to compare: {KINDS}, or objects in JSON."),
    value("-k --folds N", "A number, or `loo` to leave one out. By default 10."),
    value("--holdout SHARE", "Test on this share of the rows, in place of folds."),
    value("--repeats N", "How many times the rows are dealt."),
    value("--groups COLUMN", "Rows with one value stay in one fold."),
    value("--cluster COLUMN", "As --groups, and for the errors of the model that --refit stores."),
    value("--time COLUMN", "Train on the past, and test on the future."),
    value("--fold-column COLUMN", "Each row's fold."),
    value("--seed N", "By default 0."),
    switch("--refit", "Train the best estimator on all rows, and store it."),
    value("-n --name NAME", "For the model that --refit stores."),
    switch("--out-of-fold", "Put each row's prediction in the JSON."),
    *RECIPE,
    *READING,
    DATASET,
    IDEMPOTENCY,
)

EVALUATE = (
    several("-m --model REF", "NAME, NAME:VERSION or NAME@ALIAS. Several are compared on the same rows."),
    several("--scores COLUMN", "In place of a model: probabilities that were made elsewhere.", _one_or_more),
    value("-t --target COLUMN", "The label column. By default the model's."),
    value("--by COLUMN", "Report on each of this column's values too."),
    POSITIVE,
    WEIGHTS,
    value("--weight-kind KIND", "frequency or sampling. By default the model's, or else guessed."),
    value("--cluster COLUMN", "Groups of dependent rows, for intervals and tests. By default the model's."),
    *DECISION,
    value("--beta B", "For F-beta."),
    value("--k N", "For the precision of the N highest scores."),
    *READING,
    DATASET,
    IDEMPOTENCY,
)

PREDICT = (
    MODEL,
    several("--keep A,B", "Columns to pass through, such as an id."),
    several("--include A,B", "More about each row: interval, contributions."),
    *DECISION,
    value("--unknown HOW", "For missing cells and unseen levels: average or refuse. By default average."),
    value("--bad-rows HOW", "refuse, or skip to score the other rows. By default refuse."),
    *READING,
    DATASET,
)

SAMPLE = (
    MODEL,
    value("--rows N", "By default 10."),
    value("--seed N", "By default 0."),
    value("--class CLASS", "Draw rows of this class only."),
)

UPLOAD = (value("-n --name NAME", "A label for people."), *READING)
