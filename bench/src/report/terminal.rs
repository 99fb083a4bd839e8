//! A report as aligned text, in colour on a terminal.

use std::io::IsTerminal;

use unicode_width::UnicodeWidthStr;

use super::{Block, Cell, Report, Table, Tone};

/// A longer cell pushes the rest of its own row aside, rather than widening every row.
const WIDEST_COLUMN: usize = 64;
const BOLD: &str = "1";

struct Printer {
    out: String,
    has_colour: bool,
}

pub fn render(report: &Report) -> String {
    let has_colour =
        std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut printer = Printer { out: String::new(), has_colour };
    printer.line(&report.title.0, Some(BOLD));
    let mut follows_table = false;
    for block in &report.blocks {
        if matches!(block, Block::Heading(_)) || (follows_table && matches!(block, Block::Table(_) | Block::Text(_))) {
            printer.out.push('\n');
        }
        printer.block(block);
        follows_table = matches!(block, Block::Table(_));
    }
    printer.out
}

fn colour(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "32",
        Tone::Warning => "33",
        Tone::Bad => "31",
        Tone::Quiet => "2",
        Tone::Notable => "36",
    }
}

impl Printer {
    fn styled(&mut self, text: &str, style: Option<&str>) {
        match style.filter(|_| self.has_colour) {
            Some(style) => self.out += &format!("\x1b[{style}m{text}\x1b[0m"),
            None => self.out += text,
        }
    }

    fn line(&mut self, text: &str, style: Option<&str>) {
        self.styled(text, style);
        self.out.push('\n');
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading(text) => self.line(&text.0, Some(BOLD)),
            Block::Text(text) => self.line(&text.0, None),
            Block::Table(table) => self.table(table),
            Block::Facts(facts) => {
                let width = facts.iter().map(|fact| fact.0.len()).max().unwrap_or(0);
                for (label, value) in facts {
                    self.styled(&format!("  {label:width$}  "), Some(colour(Tone::Quiet)));
                    self.line(&value.0, None);
                }
            }
            Block::Source(lines, marked) => {
                for (number, text) in lines.iter().filter(|line| line.0 == *marked) {
                    self.line(&format!("  {number} | {}", text.0.trim()), Some(colour(Tone::Notable)));
                }
            }
            Block::Flame(_) | Block::Charts(_) | Block::Timeline(_) => {}
        }
    }

    fn table(&mut self, table: &Table) {
        let title = |text: &str| Cell::from(text.trim_start_matches('>')).toned(Tone::Quiet);
        let header: Vec<_> = table.columns.iter().map(|column| title(&column.0)).collect();
        let rows = || std::iter::once(&header).chain(table.rows.iter().map(|row| &row.cells));
        let runs_on = |cells: &[Cell], column: usize| column + 1 == cells.len() && cells.len() < header.len();
        let width = |column: usize| {
            let cells = rows().filter(|cells| !runs_on(cells, column)).filter_map(|cells| cells.get(column));
            cells.map(|cell| cell.text.0.width().min(WIDEST_COLUMN)).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..header.len()).map(width).collect();
        for cells in rows() {
            for (column, cell) in cells.iter().enumerate() {
                let padding = " ".repeat(widths[column].saturating_sub(cell.text.0.width()));
                let is_number = table.columns[column].0.starts_with('>') && !runs_on(cells, column);
                self.out += "  ";
                self.out += if is_number { &padding } else { "" };
                self.styled(&cell.text.0, cell.tone.filter(|_| !cell.text.0.is_empty()).map(colour));
                self.out += if is_number { "" } else { &padding };
            }
            self.out.truncate(self.out.trim_end_matches(' ').len());
            self.out.push('\n');
        }
    }
}
