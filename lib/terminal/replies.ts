// What a terminal sends by itself, among the user's keys.

/** Any reply to a query, a focus report or a size report. */
export const REPLY =
  /\x1b(?:\[(?:\??\d+;\d+(?:;\d+)?R|\??[\d;]+n|[?>][\d;]*c|\??[\d;]+\$y|\?\d+u|>[\d;]+m|\?[\d;]+S|[\d;:]+t|[IO])|[P\]_][^\x07\x1b]+(?:\x07|\x1b\\))/g;
