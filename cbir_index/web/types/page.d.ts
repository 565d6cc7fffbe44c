// What the page's scripts hand to each other.

type Absent = false | "" | null | undefined;

/** The element that a tag with classes, or a selector, stands for: "input#file", "a.button". */
type ElementOf<S> = S extends `${string},${string}`
  ? HTMLElement
  : S extends `${string} ${infer Last}`
    ? ElementOf<Last>
    : S extends `${infer Tag}${"." | "#"}${string}`
      ? ElementOf<Tag>
      : S extends keyof HTMLElementTagNameMap
        ? HTMLElementTagNameMap[S]
        : HTMLElement;

// No script looks inside an icon, so whatever a selector finds is HTML.
interface ParentNode {
  querySelector<S extends string>(selector: S): ElementOf<S> | null;
  querySelectorAll<S extends string>(selector: S): NodeListOf<ElementOf<S>>;
}
interface Element {
  closest<S extends string>(selector: S): ElementOf<S> | null;
}

type Child = Node | string | 0 | Absent | Child[];

type Listeners = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};
type Attributes = Listeners & { [name: string]: unknown };

/** A value and its text, in a drop-down list or a row of buttons. */
type Choice = string[];

/** The values in the address. */
type Params = Record<string, string | undefined>;
/** Values for an address. Those that are absent are left out. */
type Query = Record<string, string | number | null | undefined>;
type Place = { view: string; params: Params; open?: string };

/** Where the focus is, in terms that outlast the elements. */
type FocusNote = { name: string | null; id?: string; slot: number; place: number };

/** The pictures that the viewer steps through. */
interface Gallery<Item extends ImageRef = ImageRef> {
  count(): number;
  at(index: number): Item | Promise<Item>;
  /** -1 for a picture that is not among them. */
  indexOf(imageId: ImageId): number | Promise<number>;
  /** For the side panel, above and below the picture's details. */
  actions?(item: Item): Child;
  sections?(item: Item): Child;
  /** Lies over the picture, placed in percentages. */
  overlay?(item: Item): Child;
  /** A second picture. */
  beside?(item: Item): Picture;
  /** Adds more pictures at the end, if there are any. */
  extend?(): unknown;
  /** Moves the focus to a picture's card. */
  reveal?(index: number): Promise<void>;
  onShow?(item: Item): unknown;
  onClose?(): unknown;
}

/** A view fills `root`. It may call `mount` to go on screen before it is whole. */
type ViewContext = { root: HTMLElement; params: Params; signal: AbortSignal; mount(): void };

interface ShownView {
  gallery?: Gallery;
  /** Called when the collection has changed. A view without it is shown anew instead. */
  update?(topics: string[]): Promise<void>;
}

type View = (context: ViewContext) => Promise<ShownView | void>;

/** `trail` has the ids from the topmost folder down to this one. */
type NamedFolder = Folder & { name: string; trail: string[] };
type FilterChoices = {
  folders: NamedFolder[];
  labels: Label[];
  cameras: string[];
  albums: string[];
};
/** Where the log has a hit. */
type LoggedHit = { search_id: string; rank: number };
/** A hit of a search that was not logged has no `search_id`. */
type SessionHit = Hit & { search_id: string | null };
/** A run of pictures on a wall. */
type WallSection = { images: number; title?: string; id?: string };
/** `ratios` has the width over the height of every picture of the sections. */
type WallPlan = { sections: WallSection[]; ratios: number[] };
type Row = { start: number; size: number; height: number };
type OnProgress = (progress: Progress) => void;

/** What a history entry remembers, by name. Any other name holds the length of a list. */
interface Memories {
  members: number[];
  place: { scroll: number; focus: FocusNote | null };
  search: { stale: boolean; images?: number | string; notices?: string[] };
}
type Memory<Name> = Name extends keyof Memories ? Memories[Name] : number;
