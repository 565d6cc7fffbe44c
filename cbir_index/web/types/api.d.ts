// What the page reads of the HTTP API's replies. docs/web.md is their reference.

/** The number of an indexed image, or the name of an upload. */
type ImageId = number | string;
/** x, y, width and height */
type Box = number[];
type Size = { width: number; height: number };
type Revisions = Record<string, number | string>;

interface CollectionInfo {
  path: string;
  images: number;
  methods: string[];
  default_method: string;
  words: string | null;
  ocr: string | null;
  max_upload_bytes: number;
  /** Names this collection in a command. */
  option: string;
  folders: string[];
  skipped: number;
  missing: number;
}

interface Backlog {
  unread: number;
  undescribed: Record<string, number>;
  skipped: { path: string; reason: string }[];
  notices: string[];
}

/** Enough to draw a thumbnail. */
interface ImageRef {
  image_id: ImageId;
  content_hash?: string;
  at?: number | null;
  duration?: number | null;
  missing?: boolean;
}

/** Enough to draw a card. */
interface ImageFile extends ImageRef, Partial<Size> {
  image_id: number;
  path: string;
  /** The paths of the other files that the card stands for. The page adds them. */
  identical?: string[];
}

/** An indexed image, or an upload, which has only its size. */
interface Picture extends ImageRef, Size {
  bytes: number;
  path?: string;
  folder_id?: string;
  taken_at?: string | null;
  latitude?: number | null;
  longitude?: number | null;
  camera?: string | null;
  lens?: string | null;
  rating?: number | null;
  keywords?: string[];
  caption?: string | null;
  title?: string | null;
  people?: string[];
  city?: string | null;
  region?: string | null;
  country?: string | null;
}

type IndexedImage = Picture & ImageFile;
type Folder = { folder_id: string; parent_id: string | null; path: string; images: number };
type WrittenLine = { text: string; box: Box; at: number | null };
type Month = { month: string | null; images: number };

interface Hit extends ImageFile {
  rank: number;
  score: number;
  likely: boolean | null;
  matched: string[];
  copy: string | null;
  box: Box | null;
}

type Understood = { kind: "place" | "date" | "type" | "not"; text: string; value: string };
type SearchResult = {
  understood: Understood[];
  search_id: string | null;
  method: string;
  hits: Hit[];
  notices: string[];
};

interface RecordedSearch extends SearchResult {
  k: number;
  options: Params;
  query: { images: { path: string | null }[] };
}

type Mark = ImageRef & { image_id: number; relevant: boolean };
type Traits = { edges: string[]; colors: number[] };

type MatchedPart = { text: string | null; avoided: boolean; likely: boolean | null; box: Box };

interface Explanation {
  hit: Picture & { selection_rate: number; shape_agreement: number; color_distance: number };
  traits: Traits;
  query_traits: Traits[];
  parts: MatchedPart[];
}

type Label = { kind: string; label: string };
type Example = Label & { id: number; source: string | null; box: Box | null };

interface Recognition {
  grid: (string | null)[][];
  concepts: Record<string, number>;
  objects: { label: string; probability: number; box: Box }[];
}

interface DuplicateImage extends IndexedImage {
  best: boolean;
  relation: string;
  reason: string;
  spare_of: string | null;
}

type DuplicateGroup = { kind: string; images: DuplicateImage[]; freeable_bytes: number };
type DismissedPair = { first: IndexedImage; second: IndexedImage };

interface Flag extends ImageFile {
  problem: "mislabelled" | "outlier" | "blurred" | "blank";
  label: string | null;
  suggestion: string | null;
  by: string;
}

type Cluster = { cluster: number; name: string | null; images: ImageFile[] };

type ReportRow = Record<string, string | number | null>;
type ImageRow = ReportRow & ImageFile & { selected: number; retrieved: number };

interface ReportSection<Row = ReportRow> {
  name: string;
  title: string;
  note: string | null;
  verdict: string | null;
  rows: Row[];
  bars: [string, number][];
}

type Progress = { step?: string | null; done?: number; total?: number };

interface Job<Result = unknown> extends Progress {
  job_id: string;
  kind: string;
  state: "waiting" | "running" | "done" | "failed";
  result: Result;
  error: string | null;
  notices: string[];
}

/** The results of the routes that start a job. */
interface JobResults {
  audit: Flag[];
  clusters: Cluster[];
  duplicates: DuplicateGroup[];
  findings: string[];
  report: [ReportSection<Record<string, number>>, ...ReportSection[]];
}

type Album = { name: string; images: number; absent: number; cover: number | null };
type AlbumChange = { album: string; changed: number[] };

interface GetReplies {
  albums: Album[];
  "aspect-ratios": number[];
  backlog: Backlog;
  cameras: string[];
  changes: { revisions: Revisions; work: Job[]; watched: string[] };
  collection: CollectionInfo;
  examples: Example[];
  folders: Folder[];
  images: { total: number; offset: number; images: IndexedImage[] };
  labels: Label[];
  timeline: Month[];
  words: { download_bytes: number };
}

interface PostReplies extends Record<keyof JobResults, Job> {
  archives: { archive_id: string; files: number; bytes: number; missing: number };
  recognize: Recognition;
  search: SearchResult;
  teach: { added: number; notices: string[] };
  uploads: Picture;
}

/** A path under /api, as one name or as its parts. */
type Route = string | readonly (string | number)[];

type GetReply<R> = R extends keyof GetReplies
  ? GetReplies[R]
  : R extends readonly ["images", ImageId]
    ? Picture
    : R extends readonly ["jobs", string]
      ? Job
      : R extends readonly ["duplicates", "dismissed"]
        ? DismissedPair[]
        : R extends readonly ["searches", string]
          ? RecordedSearch
          : R extends readonly ["searches", string, "count"]
            ? { total: number | null }
            : R extends readonly ["searches", string, "marks"]
              ? Mark[]
              : R extends readonly ["searches", string, "hits", number]
                ? Explanation
                : R extends readonly ["albums", "images"]
                  ? GetReplies["images"]
                  : R extends readonly ["images", ImageId, "writing"]
                    ? WrittenLine[]
                    : unknown;

type PostReply<R> = R extends keyof PostReplies
  ? PostReplies[R]
  : R extends readonly ["albums", "add" | "remove"]
    ? AlbumChange
    : unknown;
