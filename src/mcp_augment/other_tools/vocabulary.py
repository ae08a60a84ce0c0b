"""The words by which `guessing` reads a tool's name and its arguments. An argument's name is folded: `filepath`."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


EMPHATIC_VERBS = _set("destroy purge wipe nuke teardown decommission deprovision expunge flushall flushdb")
"""These ask whatever they act on, unless that is a trifle."""
DESTROYING_VERBS = EMPHATIC_VERBS | _set("delete del remove rm drop truncate terminate erase unlink")
EMPTYING_VERBS = _set("clear reset flush empty prune")
"""These ask only for a store."""
READING_VERBS = _set("read cat view open load show head tail print dump")
LOOKING_VERBS = READING_VERBS | _set("get list search find fetch describe")
WRITING_VERBS = _set("write create save overwrite append edit replace patch insert update modify")
SENDING_VERBS = _set("upload attach send share publish import")
DISPATCHING_VERBS = _set("manage write call run execute exec perform invoke request make send do update modify apply")
"""A tool with one of these, or with no verb, may take its real verb from an argument."""
RUNNING_VERBS = _set("run exec execute start spawn eval evaluate launch invoke") | {""}
SQL_VERBS = _set("run exec execute query write apply read submit send perform migrate drop alter") | {""}
CONVERTING_VERBS = _set("parse convert summarize translate transcribe extract ingest")
"""These return what is in the file that they are given."""
CONSUMING_VERBS = CONVERTING_VERBS | READING_VERBS | WRITING_VERBS | SENDING_VERBS | _set("add post")
REPLACING_VERBS = _set("rotate regenerate revoke")
"""These ask for a credential."""
_OTHER_VERBS = _set(
    """get list search find describe fetch check count lookup preview explain validate analyze analyse inspect browse
    add set post comment reply undo restore recover cancel generate draft mark enable disable protect plan propose
    suggest format lint parse translate convert summarize estimate simulate move rename copy download archive trash
    drag soft can is has export refund buy purchase pay transfer initiate"""
)
VERBS = frozenset().union(
    *(DESTROYING_VERBS, EMPTYING_VERBS, READING_VERBS, WRITING_VERBS, SENDING_VERBS, DISPATCHING_VERBS),
    *(RUNNING_VERBS, SQL_VERBS, CONVERTING_VERBS, REPLACING_VERBS, _OTHER_VERBS),
)
VERBS_OR_NOUNS = _set("post comment reply run query view share plan draft import export refund purchase pay transfer")
CLOSING_VERBS = _set("delete destroy create list get search read update")
"""After one of `VERBS_OR_NOUNS`, these are the verb of a name that they end."""
PREPOSITIONS = _set("from by in of for with to on at")
SWEEPING_WORDS = _set("all bulk batch many force permanent permanently everything cascade hard recursive")
FILLERS = SWEEPING_WORDS | _set("a an the one single multiple api tool operation action v1 v2 v3") | {""}

STORES = _set(
    """repository repo project database db table collection keyspace schema dataset index bucket cluster instance volume
    disk snapshot backup namespace stack deployment environment env infrastructure account organization org workspace
    tenant domain zone server vm droplet machine app application site service queue topic stream warehouse drive vault
    mailbox store storage registry data base space graph"""
)
"""What holds much work. Deleting, removing or emptying one asks."""
RECORDS = _set(
    """user customer subscription team group channel board branch release package secret key certificate function
    resource object blob file folder directory document doc page sheet worksheet spreadsheet record row item entry
    entity issue ticket task card note email message thread contact lead deal invoice order product post article
    calendar event dashboard workflow pipeline model image video asset role policy memory comment attachment
    upload recording meeting webhook monitor alert incident initiative epic milestone sprint campaign audience form
    survey report notebook presentation wiki gist snippet conversation company variable credential worker network"""
)
"""What is somebody's work, and has no trash that we know of. Deleting one asks, and `remove` passes."""
TRIFLES = _set(
    """filter cache tab cookie breakpoint watchpoint selection highlight format formatting reaction draft session
    process shell terminal browser context listener watcher subscriber timer lock sandbox preview temp tmp log console
    text string output state"""
)
"""What is made again in a moment. Nothing that is done to one asks."""

MONEY = _set("money fund payment payout")
CREDENTIALS = _set("key secret token credential certificate")

FILE_WORDS = _set("file files dir directory folder")
ABOUT_A_FILE = _set("info metadata stat stats size tree dir directory folder")
DATABASE_WORDS = _set(
    """sql db database postgres postgresql pg psql mysql mariadb sqlite mssql oracle duckdb clickhouse snowflake
    bigquery redshift cockroachdb planetscale turso d1 motherduck databricks trino cassandra migration ddl dbhub"""
)
PROSE_WORDS = _set("docs documentation search question knowledge")
SHELL_WORDS = _set("bash shell sh terminal command cmd cli ssh python repl")
MACHINE_WORDS = _set("ssh remote pod container docker kubernetes k8s vm")
THROWAWAY_WORDS = _set("sandbox e2b daytona browser playwright puppeteer page")
"""A command there runs where nothing of the user's is."""
REMOTE_WORDS = MACHINE_WORDS | THROWAWAY_WORDS | _set("s3 gcs dropbox gdrive drive box onedrive sharepoint ftp sftp")

WRAPPING_KEYS = ("params", "parameters", "args", "arguments", "input", "request", "body", "options")
DRY_RUN_KEYS = _set("dryrun preview whatif validateonly")
VERB_KEYS = _set("method action operation op verb mode httpmethod tool toolname")
HTTP_METHODS = _set("GET POST PUT PATCH DELETE")
NOUN_KEYS = _set("resource resourcetype kind entity entitytype targettype objecttype type")
SQL_KEYS = _set("sql ddl sqlquery sqlstatement sqlstatements")
QUERY_KEYS = _set("query queries statement statements script")
COMMAND_KEYS = _set("command commands cmd commandline shellcommand clicommand")
ARGV_KEYS = _set("args arguments argv")
CODE_KEYS = _set("code script")
FOLDER_KEYS = _set("cwd workdir workingdir workingdirectory directory")
MACHINE_KEYS = _set("host hostname server container containerid pod podname instanceid connectionid")
REMOTE_KEYS = MACHINE_KEYS | _set("owner repo repository bucket bucketname url projectid sandboxid branch ref fileid")
PATH_KEYS = _set(
    "path paths file files filepath filepaths filename relativepath absolutepath targetfile localpath dir directory"
)
ATTACHMENT_KEYS = _set("attachment attachments attachmentpath")
DOWNLOAD_KEYS = _set("localpath savepath downloadpath outputpath destination")
SOURCE_KEYS = _set("source src from sourcepath oldpath frompath")
TARGET_KEYS = _set("destination dest dst to target destinationpath targetpath newpath topath")
CONTENT_KEYS = _set("content contents text data")
PLACED_KEYS = PATH_KEYS | ATTACHMENT_KEYS | SOURCE_KEYS | TARGET_KEYS | _set("profile profiles projectpath repopath")
"""These are understood by their names, or name no file to read, however they end."""
PATH_ENDINGS = ("path", "paths", "file", "files")
OUTPUT_STARTS = ("output", "outfile", "outpath", "save", "dest", "download", "export")
BODY_FILE_KEYS = _set("contentfile bodyfile")
"""A file here, even for a tool that works on a service."""
