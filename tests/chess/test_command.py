import json
import subprocess
import sys

import chess
import pytest

from logicxai.cli import main
from logicxai_neural.chess import board_in

FEN = "6k1/5ppp/8/8/8/2r5/5PPP/3R2K1 b - - 0 1"
GAMES = "1. e4 e5 2. Bc4 Nc6 3. Qh5 Nf6 4. Qxf7# 1-0\n\n1. d4 d5 *\n\n1. e4 Ke3 *\n"


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games.pgn").write_text(GAMES, "utf-8-sig")
    return str(tmp_path / "games.pgn")


def test_json_is_one_object(capsys):
    assert main(["chess", "explain", FEN, "--format", "json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert chess.Move.from_uci(answer["move"]) in chess.Board(FEN).legal_moves
    assert (len(answer["threats"]), answer["threats"][0]["move"]) == (3, "d1d8")
    assert {"evaluation", "heat", "reason", "contrasts", "audit"} <= set(answer)


def test_a_fen_needs_no_quotes(capsys):
    assert main(["chess", "explain", *FEN.split(), "--removals", "1", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["fen"] == FEN


def test_the_suffix_chooses_the_format_and_a_file_is_not_replaced_unasked(tmp_path, capsys):
    command = ["chess", "explain", FEN, "--output", str(tmp_path / "board.svg")]
    assert [main(command), main(command), main([*command, "--overwrite"])] == [0, 2, 0]
    assert (tmp_path / "board.svg").read_text().startswith("<svg")
    assert "exists already" in capsys.readouterr().err


def test_an_output_that_would_lose_data_or_mislead_is_refused(games, tmp_path, capsys):
    for command, message in [
        (["explain", games, "4", "--output", games, "--format", "text"], "one of the inputs"),
        (["train", games, "--output", games], "one of the inputs"),
        (["train", games, "--output", str(tmp_path / "net.work")], "both the output and"),
        (["explain", FEN, "--output", str(tmp_path / "board.png")], "Cannot tell the format"),
    ]:
        assert main(["chess", *command, "--overwrite"]) == 2
        assert message in capsys.readouterr().err
    assert [path.read_text("utf-8-sig") for path in tmp_path.iterdir()] == [GAMES]


def test_a_move_of_a_game(games, capsys):
    assert main(["chess", "explain", games, "4", "--removals", "1"]) == 0
    assert "White should play Qxf7#" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("move", "game", "plies"),
    [(1, 1, 0), ("3", 1, 4), ("3b", 1, 5), ("3...", 1, 5), ("4.", 1, 6), (None, 2, 2)],
)
def test_move_numbers(games, move, game, plies):
    assert len(board_in(games, move, game=game).move_stack) == plies


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "The game is over: 1-0 by checkmate"),
        (["9"], "from move 1 to move 4b"),
        (["0"], "no move 0"),
        (["e4"], "like 23"),
        (["--game", "3"], "cannot be read"),
        (["--game", "4"], "no game 4"),
    ],
)
def test_mistakes_get_a_message(games, capsys, arguments, message):
    assert main(["chess", "explain", games, *arguments]) == 2
    assert message in capsys.readouterr().err


def test_without_the_extra_help_works_and_explain_names_it():
    script = (
        "import sys; sys.modules.update(chess=None, torch=None, numba=None); from logicxai.cli import main;"
        f"main(['chess', 'train', '--help']); sys.exit(main(['chess', 'explain', {FEN!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "--stockfish" in done.stdout
    assert "pip install 'logicxai[chess]'" in done.stderr
