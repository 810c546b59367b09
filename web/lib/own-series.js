// The series that describe the collector itself, and not the fleet. They are the only ones that the pages name.

/** @param {string} name Such as "database_bytes". */
export const ownSeries = (name) => `tidemark_collector_${name}`;

/** The demo pushes this, so that its pages can say that they are a demo. */
export const DEMO_SERIES = "tidemark_demo_info";
