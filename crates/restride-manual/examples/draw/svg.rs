//! Two arrays of rank 1 to 3 as grids of coloured numbers, with an arrow between them.

use restride::Array;

const CELL: usize = 22;
const GAP: usize = 10;
/// The height of the line of text under a grid.
const LABEL: usize = 18;
/// The width of a character of the font, rounded up.
const LETTER: usize = 7;

/// An item that came from no array, which is drawn grey and without a number.
pub const BLANK: usize = usize::MAX;

/// The last two axes make a table. A third, outermost axis puts tables side by side.
struct Grid<'a> {
    array: &'a Array<usize>,
    rows: usize,
    columns: usize,
}

impl<'a> Grid<'a> {
    fn new(array: &'a Array<usize>) -> Self {
        let size_from_end = |nth| array.shape().iter().rev().nth(nth).copied().unwrap_or(1);
        Self { array, rows: size_from_end(1), columns: size_from_end(0) }
    }

    fn label(&self) -> String {
        format!("{:?}", self.array.shape())
    }

    fn table_pitch(&self) -> usize {
        self.columns * CELL + GAP
    }

    fn cells_width(&self) -> usize {
        self.array.len() / (self.rows * self.columns) * self.table_pitch() - GAP
    }

    fn width(&self) -> usize {
        self.cells_width().max(self.label().len() * LETTER)
    }

    /// The items are below `count`, and each has a hue of its own.
    fn draw(&self, left: usize, middle: usize, baseline: usize, count: usize) -> String {
        let mut text = centred(left + self.width() / 2, baseline, &self.label());
        let left = left + (self.width() - self.cells_width()) / 2;
        for (nth, item) in self.array.iter().enumerate() {
            let (table, row) = (nth / self.columns / self.rows, nth / self.columns % self.rows);
            let x = left + table * self.table_pitch() + nth % self.columns * CELL;
            let y = middle - self.rows * CELL / 2 + row * CELL;
            let (fill, number) = match *item {
                BLANK => ("#ddd".to_owned(), String::new()),
                _ => (format!("hsl({},75%,82%)", 300 * item / count), item.to_string()),
            };
            text += &format!(
                "<rect x='{x}' y='{y}' width='{CELL}' height='{CELL}' fill='{fill}' stroke='#fff'/>"
            );
            text += &centred(x + CELL / 2, y + CELL / 2 + 4, &number);
        }
        text
    }
}

fn centred(x: usize, y: usize, words: &str) -> String {
    format!("<text x='{x}' y='{y}'>{words}</text>\n")
}

/// `caption` has no `<` and no `&`. The background is white, so that it reads on a dark page too.
pub fn before_and_after(before: &Array<usize>, caption: &str, after: &Array<usize>) -> String {
    let count = before.len();
    let (before, after) = (Grid::new(before), Grid::new(after));
    let tail = 2 * GAP + before.width();
    let head = tail + caption.len() * LETTER + GAP;
    let width = head + after.width() + 2 * GAP;
    let cells_height = before.rows.max(after.rows) * CELL;
    let (middle, height) = (GAP + cells_height / 2, cells_height + LABEL + 2 * GAP);
    [
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
             font-family='monospace' font-size='11' text-anchor='middle'>\n"
        ),
        format!("<rect width='{width}' height='{height}' rx='6' fill='#fff'/>\n"),
        before.draw(GAP, middle, height - GAP, count),
        centred((tail + head) / 2, middle - 8, caption),
        format!("<path d='M{tail} {middle}H{head}m-6 -4l6 4l-6 4' fill='none' stroke='#555'/>\n"),
        after.draw(head + GAP, middle, height - GAP, count),
        "</svg>\n".to_owned(),
    ]
    .concat()
}
