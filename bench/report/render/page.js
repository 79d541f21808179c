// Adds sorting, filtering and a commit cursor for charts to report.html.
// Text is set only through textContent, so it is never parsed as HTML.
'use strict';

const MIN_FILTERED_ITEM_COUNT = 21;
const UNIT_FACTORS = {ns: 1, µs: 1e3, ms: 1e6, s: 1e9, kB: 1e3, MB: 1e6, GB: 1e9};

// If a row's text matches a pattern, the filter also matches that row by the pattern's synonyms.
const SYNONYMS = [
    [/timeout|timed out|out of time/, 'timeout time-outs timed out ran runs out of time'],
    [/wrong/, 'gave a wrong answer result went goes'],
    [/not build/, 'did does not build'],
    [/slower|larger|leaks|wrong|crash|refused|timeout/, 'worse regression'],
    [/faster|smaller/, 'better improvement gain'],
];

function createElement(tag, properties) {
    return Object.assign(document.createElement(tag), properties);
}

// "+3%" and "12×" are both ratios, and must sort together.
function parseSortKey(text) {
    const number = parseFloat(text.replace(/^[<>~]/, ''));
    if (/^[<>~]?[+-][\d.]+%/.test(text))
        return 1 + number / 100;
    return number * (UNIT_FACTORS[text.split(' ')[1]] || 1);
}

// Sorts by the column of `header`, toggling the direction. Empty cells come last in both directions.
function sortTable(table, header) {
    const sign = header.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
    const isNumeric = header.classList.contains('number');
    const compareTexts = new Intl.Collator('en', {numeric: true}).compare;
    const rows = Array.from(table.tBodies[0].rows, row => ({row, text: row.cells[header.cellIndex].textContent}));
    rows.sort((a, b) => {
        if (Boolean(a.text) !== Boolean(b.text))
            return a.text ? -1 : 1;
        return sign * (isNumeric ? parseSortKey(a.text) - parseSortKey(b.text) : compareTexts(a.text, b.text));
    });
    table.tBodies[0].replaceChildren(...rows.map(entry => entry.row));
    for (const cell of header.parentNode.cells)
        cell.removeAttribute('aria-sort');
    header.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
}

const filters = [];

// Adds a filter input above `container`. An item stays visible if its text contains every typed word.
// "ring/100" does not match ring/1000 if some item has exactly the label ring/100. An engine's full
// name matches only that engine's rows.
function addFilter(container, items, getTextNodes) {
    if (items.length < MIN_FILTERED_ITEM_COUNT)
        return;
    const input = createElement('input', {type: 'search', placeholder: 'Filter', ariaLabel: 'Filter', autocomplete: 'off'});
    const countOutput = createElement('output');
    const texts = items.map(item => {
        const parts = getTextNodes(item).map(part => part.textContent.toLowerCase()), text = parts.join(' ');
        const synonyms = SYNONYMS.filter(([pattern]) => pattern.test(text)).map(entry => entry[1]);
        return ` ${text} ${parts[0]}/${parts[1]} ${synonyms.join(' ')} `;
    });
    const engines = items.map(item => item.querySelector(':scope > [data-column=engine]')?.textContent.toLowerCase());
    function makeMatcher(word) {
        if (word && engines.includes(word))
            return index => engines[index] === word;
        const isExactLabel = word.includes('/') && texts.some(text => text.includes(` ${word} `));
        return index => texts[index].includes(isExactLabel ? ` ${word} ` : word);
    }
    function applyFilter() {
        const matchers = input.value.toLowerCase().split(/\s+/).map(makeMatcher);
        items.forEach((item, index) => { item.hidden = !matchers.every(matches => matches(index)); });
        countOutput.textContent = input.value && `${items.filter(item => !item.hidden).length} of ${items.length}`;
    }
    input.addEventListener('input', applyFilter);
    filters.push({input, items, applyFilter});
    const filterBox = createElement('div', {className: 'filter'});
    filterBox.append(input, countOutput);
    container.before(filterBox);
}

const definitions = new Map();
for (const table of document.querySelectorAll('table'))
    if (table.tHead.textContent === 'wordmeaning')
        for (const row of table.tBodies[0].rows)
            definitions.set(row.cells[0].textContent, row.cells[1].textContent);

for (const table of document.querySelectorAll('table')) {
    const rows = Array.from(table.tBodies[0].rows), headers = Array.from(table.tHead.rows[0].cells);
    table.classList.toggle('cards', headers.length > 2);
    headers.forEach((header, columnIndex) => {
        const name = header.textContent;
        header.title = definitions.get(name) || definitions.get(name.split(' ')[0]) || '';
        for (const row of rows)
            row.cells[columnIndex].dataset.column = name;
        if (rows.length > 1) {
            header.replaceChildren(createElement('button', {textContent: name}));
            header.addEventListener('click', () => sortTable(table, header));
        }
    });
    // The column "ratio of" names both engines of a ratio, so it does not identify the row.
    addFilter(table.parentNode, rows, row => Array.from(row.cells).filter(cell => cell.dataset.column !== 'ratio of'));
}
for (const views of document.querySelectorAll('.views'))
    addFilter(views, Array.from(views.children), view => Array.from(view.firstChild.childNodes));

for (const plot of document.querySelectorAll('.plot')) {
    const button = createElement('button', {className: 'enlarge', textContent: 'Enlarge'});
    button.addEventListener('click', () => {
        button.textContent = plot.classList.toggle('enlarged') ? 'Scroll sideways, or fit to the screen' : 'Enlarge';
    });
    plot.before(button);
}

// On a narrow screen, collapse long details so that the main plot stays on the first screen.
for (const paragraph of document.querySelectorAll('.banner .finding')) {
    if (innerWidth <= 700 && paragraph.textContent.length > 300) {
        const details = createElement('details');
        paragraph.replaceWith(details);
        details.append(createElement('summary', {textContent: 'More'}), paragraph);
    }
}

// Opens the view that holds `target`, and clears a filter that hides it. Returns whether it was
// closed or hidden.
function revealTarget(target) {
    const view = target?.closest('details');
    for (const {applyFilter} of filters)
        applyFilter(); // history navigation can change an input's value without an event
    if (!view || (view.open && !view.hidden))
        return false;
    for (const {input, items, applyFilter} of filters) {
        if (view.hidden && items.includes(view)) {
            input.value = '';
            applyFilter();
        }
    }
    view.open = true;
    return true;
}

// The browser has already scrolled, or restored the position, unless the target was not displayed.
function revealCurrentTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (revealTarget(target))
        target.scrollIntoView();
}
for (const event of ['hashchange', 'pageshow'])
    addEventListener(event, () => setTimeout(revealCurrentTarget));

// This must not scroll: the browser saves the position for Back only after the handler returns.
document.addEventListener('click', event => {
    const link = event.target.closest('a[href^="#"]');
    if (link)
        revealTarget(document.getElementById(link.hash.slice(1)));
});

// Moves the cursor of the chart `svg` to a commit, and shows that commit's level below the chart.
function showCommit(svg, requestedNumber) {
    const figure = svg.parentNode, {width, height} = svg.viewBox.baseVal;
    const commitNumber = Math.min(Math.max(requestedNumber, 1), width);
    svg.dataset.commit = commitNumber;
    const row = Array.from(figure.closest('article').querySelectorAll('td[data-column="#"]'))
        .findLast(cell => cell.textContent === String(commitNumber)).parentNode;
    const getCellText = name => row.querySelector(`[data-column="${name}"]`)?.textContent || '';
    const cursor = svg.querySelector('.cursor') || svg.appendChild(svg.querySelector('.one').cloneNode());
    cursor.setAttribute('class', 'cursor');
    cursor.setAttribute('d', `M${commitNumber} 0v${height}`);
    figure.querySelector('output').textContent = `#${commitNumber} ${getCellText('commit')} ${getCellText('subject')}: ` +
        (figure.dataset.levels.split(' ')[commitNumber - 1] || getCellText('note') || 'no value');
}

for (const svg of document.querySelectorAll('figure svg')) {
    const commitCount = svg.viewBox.baseVal.width;
    const getSelectedCommit = () => Number(svg.dataset.commit || commitCount);
    svg.tabIndex = 0;
    svg.parentNode.append(createElement('output'));
    svg.addEventListener('focus', () => showCommit(svg, getSelectedCommit()));
    for (const type of ['pointermove', 'pointerdown'])
        svg.addEventListener(type, event => {
            const bounds = svg.getBoundingClientRect();
            showCommit(svg, Math.ceil((event.clientX - bounds.left) / bounds.width * commitCount));
        });
    svg.addEventListener('keydown', event => {
        const pageStep = Math.ceil(commitCount / 20);
        const offsets = {ArrowLeft: -1, ArrowRight: 1, PageUp: -pageStep, PageDown: pageStep, Home: -commitCount, End: commitCount};
        const offset = offsets[event.key];
        if (offset && !event.altKey && !event.ctrlKey && !event.metaKey) {
            event.preventDefault();
            showCommit(svg, getSelectedCommit() + offset);
        }
    });
}
