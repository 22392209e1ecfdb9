"""The user's position, and the boards that it leaves when pieces are taken off."""

import re
from collections.abc import Iterable
from pathlib import Path

import chess
import chess.pgn

from logicxai.errors import InputError
from logicxai_neural.chess.training.sources import QuietGames, text_of

_MOVE_NUMBER = re.compile(r"(\d{1,5})\s*(?:(b|\.\.\.?|…)|w|\.)?", re.IGNORECASE)
_LONGEST_FEN = 200
_FAULTS = {
    "EMPTY_BOARD": "the board is empty",
    "MISSING_KING": "a king is missing",
    "TOO_MUCH_MATERIAL": "a side has more pieces than it can have",
    "PAWNS_ON_BACKRANK": "a pawn stands on the first or last rank",
    "INVALID_EP_SQUARE": "no pawn can just have passed the en passant square",
    "IMPOSSIBLE_CHECK": "no move could have given this check",
    "INVALID_CASTLING_RIGHTS": "the castling rights do not match the kings and rooks",
    "OPPOSITE_CHECK": "the side that is not to move is in check",
}


def board_in(
    source: str | Path | chess.Board, move: str | int | None = None, *, game: int = 1
) -> chess.Board:
    """A legal, unfinished position of standard chess.

    Args:
        source: A board, a FEN, or a PGN file.
        move: In a PGN file, the move that is to be played: 23 for White's, "23b" or "23..." for Black's.
        game: Which game of the file, from 1.
    """
    if isinstance(source, Path) or (isinstance(source, str) and ".pgn" in source.lower()):
        board = _before(_game_in(Path(source), game), move)
    elif move is not None or game != 1:
        raise InputError("A move number, or a game's, needs a PGN file.")
    else:
        board = source.copy() if isinstance(source, chess.Board) else _of_fen(source)
    if board.chess960 or board.uci_variant != "chess":
        raise InputError("The adviser plays only standard chess.")
    if faults := [str(fault.name) for fault in board.status()]:
        words = (_FAULTS.get(fault, fault.lower().replace("_", " ")) for fault in faults)
        raise InputError(f"The position is illegal: {'; '.join(words)}.")
    if outcome := board.outcome():
        cause = outcome.termination.name.lower().replace("_", " ")
        raise InputError(f"The game is over: {outcome.result()} by {cause}. There is no move to recommend.")
    return board


def without(board: chess.Board, squares: Iterable[chess.Square]) -> chess.Board | None:
    """Without these pieces, and the castling or en passant rights that needed them. None if illegal."""
    rest = board.copy(stack=False)
    for square in squares:
        rest.remove_piece_at(square)
    rest.castling_rights = rest.clean_castling_rights()
    if rest.is_valid():
        return rest
    rest.ep_square = None
    return rest if rest.is_valid() else None


def removable(board: chess.Board) -> list[chess.Square]:
    return list(chess.SquareSet(board.occupied & ~board.kings))


def _of_fen(text: str) -> chess.Board:
    if not isinstance(text, str) or len(text) > _LONGEST_FEN:
        raise InputError(f"Expected a FEN, a PGN file or a chess.Board, not {str(text)[:40]!r}.")
    try:
        return chess.Board(text.strip())
    except ValueError as error:
        raise InputError(f"This is neither a FEN nor the name of a .pgn file: {error}.") from None


def _game_in(path: Path, number: int) -> chess.pgn.Game:
    if not isinstance(number, int) or number < 1:
        raise InputError(f"Games count from 1, so there is no game {number!r}.")
    with text_of(path) as file:
        reached = all(chess.pgn.skip_game(file) for _ in range(number - 1))
        game = chess.pgn.read_game(file, Visitor=QuietGames) if reached else None
    if game is None or not (game.errors or game.next() or "FEN" in game.headers):
        raise InputError(f"{path} has no game {number}, or that game has no moves.")
    if game.errors:
        raise InputError(f"Game {number} of {path} cannot be read: {game.errors[0]}.")
    return game


def _before(game: chess.pgn.Game, move: str | int | None) -> chess.Board:
    board = game.end().board()
    if move is None:
        return board
    if not (match := _MOVE_NUMBER.fullmatch(str(move).strip())):
        raise InputError(f"A move number is like 23 for White's move, or 23b for Black's, not {move!r}.")
    ply = 2 * int(match[1]) - 2 + bool(match[2])
    if not game.ply() <= ply <= board.ply():
        first, last = (f"{end // 2 + 1}{'b' * (end % 2)}" for end in (game.ply(), board.ply()))
        raise InputError(f"The game goes from move {first} to move {last}, so it has no move {move}.")
    while board.ply() > ply:
        board.pop()
    return board
